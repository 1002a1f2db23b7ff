from support.bundles import make_bundle
from trtbuild.board.commands.summary import print_bundle


def test_it_names_the_engine_what_was_found_and_what_did_not_run(capsys):
    checks = [
        {"id": "parity", "status": "pass", "actual": "largest error 0.01"},
        {"id": "input-dependence", "status": "pass", "actual": "they differ"},
        {"id": "flags", "status": "unknown", "actual": "it is prebuilt"},
        {"id": "gpu-run", "status": "skipped", "actual": "there is no GPU", "fix": "check it on the target"},
    ]
    make_bundle(checks=checks, recipe={"checks": {"skip": ["batch-invariance"]}})
    print_bundle("bundle")
    assert capsys.readouterr().out.splitlines() == [
        "done: bundle",
        "  engine    bundle/model.engine, 0.0 MB, fp16",
        "            for tensorrt 8.6.13.3 on GPU 8.7",
        "  accuracy  not scored on labelled data",
        "            parity: largest error 0.01",
        "  passed    input-dependence",
        "  unknown   flags: it is prebuilt",
        "  not run   batch-invariance: turned off in the recipe",
        "            gpu-run: there is no GPU",
        "            check it on the target",
    ]


def test_untrained_weights_have_no_accuracy(capsys):
    print_bundle(str(make_bundle(untrained=True)))
    printed = capsys.readouterr().out
    assert "(UNTRAINED WEIGHTS)" in printed and "accuracy  none" in printed and "not run" not in printed
