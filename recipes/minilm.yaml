# MiniLM, a sentence encoder, from the ONNX file on the Hugging Face hub. Needs no framework.
schema: 1
name: minilm
source:
  kind: onnx
  model: hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx
profiles:
  default:
    shapes:
      input_ids: &text {min: [1, 8], opt: [1, 32], max: [4, 128]}
      attention_mask: *text
      token_type_ids: *text
