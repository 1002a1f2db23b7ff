"""A script that builds a one-layer plan with the real TensorRT-RTX for each argument: "default", or "SM86"."""

BUILD = """
import sys, tensorrt_rtx as trt
builder = trt.Builder(trt.Logger(trt.Logger.INTERNAL_ERROR))
for name in sys.argv[1:]:
    network, config = builder.create_network(), builder.create_builder_config()
    x = network.add_input("x", trt.float32, (1, 8))
    network.mark_output(network.add_activation(x, trt.ActivationType.RELU).get_output(0))
    if name != "default":
        config.num_compute_capabilities = 1
        config.set_compute_capability(getattr(trt.ComputeCapability, name), 0)
    open(name, "wb").write(builder.build_serialized_network(network, config))
"""
