import numpy as np

from support.graphs import normal, write_model

CLASS_ID = "net (float[1,16] x) => (int64[1] id) { l = Gemm(x, w, b)\n id = ArgMax<axis=1, keepdims=0>(l) }"
REAL = "checks: {samples: samples.npy}"


def test_one_class_for_all_seeded_inputs_asks_for_real_samples(checked):
    write_model(CLASS_ID, w=normal(16, 3) / 20, b=np.float32([0, 5, 0]))
    found = checked()
    assert found["input-dependence"].status == "skipped"
    assert any("input-dependence" in text and "real samples are needed" in text for text in found.warnings)
    np.save("samples.npy", np.vstack([normal(5, 16), normal(5, 16) * 100]))  # the first five give one class too
    assert checked(REAL)["input-dependence"].status == "pass"


def test_a_constant_float_output_fails_on_real_samples(checked, refused):
    write_model("net (float[N,5] x) => (float[N,5] y) { y = Mul(x, zero) }", zero=np.float32(0))
    assert checked()["input-dependence"].status == "skipped"
    np.save("samples.npy", normal(3, 5))
    assert "input-dependence check failed" in refused(REAL).message


def test_an_output_that_is_empty_for_seeded_inputs_proves_nothing(checked):
    text = "net (float[1,9] x) => (float[?] y) { big = Greater(x, k)\n f = Reshape(big, s)\n y = Compress(x, f) }"
    write_model(text, k=np.float32(2), s=[9])
    found = checked()
    assert (found["parity"].status, found["input-dependence"].status) == ("skipped", "skipped")
