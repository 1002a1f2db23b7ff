from trtbuild.board.runtime.inspector import describe_layers


def layer(name, kind, *formats):
    return {"Name": name, "LayerType": kind, "Inputs": [{"Format/Datatype": each} for each in formats]}


def test_layers_get_the_narrowest_type_that_they_read_and_reformats_are_summed():
    inspected = [
        layer("quantize", "Reformat", "Row major linear FP32"),
        layer("conv + add", "CaskConvolution", "Thirty-two wide channel vectorized row major Int8 format", "FP32"),
        layer("__myl_TranCast_myl0_2", "kgen", "Half"),
        layer("__myl_TranMulSum_myl0_3", "kgen", "Half", "Float"),
        layer("{ForeignNode[gemm]}", "Myelin", "Row major linear FP32"),
        "a name alone",
    ]
    found = describe_layers({each["Name"]: 1.0 for each in inspected[:-1]} | {"a name alone": 0.5}, inspected)
    assert [row["precision"] for row in found["layers"]] == ["fp32", "int8", "fp16", "fp16", None, None]
    assert found["layer_ms"] == {"reformat": 2.0, "int8": 1.0, "fp16": 1.0, "unknown": 1.5}
