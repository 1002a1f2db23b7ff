# Spotify's Basic Pitch, a trained SavedModel that turns two seconds of audio into notes. Needs tensorflow and tf2onnx.
# The model comes in its Python package. From the repository's root:
#   pip install --no-deps --target build/basic-pitch basic-pitch==0.4.0
schema: 1
name: basic-pitch
source:
  kind: tensorflow
  model: ../build/basic-pitch/basic_pitch/saved_models/icassp_2022/nmp
profiles:
  default: {batch: [1, 1, 2]}
checks:
  tolerance: 0.01 # it takes logarithms near zero: in TensorFlow itself, the input's last bit moves an output by 0.0013
