import errno
import json
import logging
import os
import re
import select
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import tensorflow as tf

import zoo
from zoo_cli import main
from zoo_io.exports import kernels

ARCHITECTURES = "bert elmo gpt hierarchical modernbert rnn roberta sagan t5 transformer"
KINDS = """additive bilinear dot hard local-monotonic local-predictive location location-aware
multi-head none"""
TASKS = "translate classify tag pretrain language-model parse forecast generate-images"
TASKS += " regress multi-label answer summarize"


@pytest.fixture
def call_zoo(monkeypatch, capsys, tmp_path):
    """Like `run_zoo` in `tmp_path`, but in this process, which has imported TensorFlow already."""
    monkeypatch.setattr(main, "hide_native_log", lambda: None)
    monkeypatch.setattr(kernels, "settings_for", lambda paths: {})
    monkeypatch.chdir(tmp_path)
    for package in ("zoo_io", "zoo", "savedmodels", "training", "zoo_cli", "tensorflow"):
        logger = logging.getLogger(package)
        for name in ("level", "propagate"):
            monkeypatch.setattr(logger, name, getattr(logger, name))
        monkeypatch.setattr(logger, "handlers", [])

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["zoo", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main.main()
        return ended.value.code, *capsys.readouterr()

    yield call
    monkeypatch.undo()
    logging.root.setLevel(logging.root.level)  # Loggers forget which levels they had.


def test_help_does_not_import_tensorflow():
    command = [sys.executable, "-X", "importtime", "-m", "zoo_cli", "compare", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--only" in done.stdout
    assert "typer" in done.stderr
    assert "tensorflow" not in done.stderr


@pytest.mark.slow
def test_list_names_what_recipes_accept(run_zoo):
    status, out, err = run_zoo("list", "--json")
    names = json.loads(out)
    assert (status, err) == (0, "")
    assert names["architectures"] == ARCHITECTURES.split()
    assert names["attention"] == KINDS.split()
    assert names["tasks"] == TASKS.split()
    assert {"multi30k", "quickstart", "sst2"} <= set(names["recipes"])


@pytest.mark.slow
def test_predict_gives_one_line_for_each_line(run_zoo, exported, hard_inputs):
    status, out, err = run_zoo("predict", exported, hard_inputs / "predict.en")
    *lines, last = out.split("\n")
    assert (status, len(lines), last) == (0, 8, "")
    assert [bool(line) for line in lines] == [True, False, False, True, True, True, True, True]
    assert lines[7] == lines[0]
    assert (
        err
        == f"note: {hard_inputs / 'predict.en'}, line 7: longer than 40 tokens, so it was cut.\n"
    )


@pytest.mark.slow
def test_a_keras_file_is_exported_and_then_reads_standard_input(
    call_zoo, run_zoo, trained, tmp_path
):
    trained.save(tmp_path / "model.keras")
    assert call_zoo("export", "model.keras", "--out", "out")[0] == 0
    stdin = "one five two\r\n\r\nfour four one".encode("utf-16")
    assert run_zoo("predict", tmp_path / "out", stdin=stdin) == (
        0,
        "eins fünf zwei\n\nvier vier eins\n",
        "",
    )


def test_evaluate_takes_a_margin(call_zoo, hard_inputs, tmp_path):
    files = ["--test", hard_inputs / "refs.src", "--reference", hard_inputs / "refs.ref1"]
    files += ["--system", f"short={hard_inputs / 'refs.short'}"]
    assert call_zoo("evaluate", *files, "--margin", "2.5", "--out", "out")[0] == 0
    assert json.loads((tmp_path / "out/results.json").read_text())["margin"] == {"refs.src": 2.5}
    status, _, error = call_zoo("evaluate", *files, "--margin=-1", "--out", "out")
    assert status == 2 and "margin must be" in error


@pytest.mark.slow
def test_evaluate_prints_a_table_and_a_verdict(call_zoo, exported, pairs, write_pairs, tmp_path):
    write_pairs(tmp_path, "test", pairs[::10])
    files = ["--test", "test.en", "--reference", "test.de", "--system", "copy=test.en"]
    status, out, _ = call_zoo("evaluate", exported, *files, "--out", "out")
    assert status == 0
    assert "numbers is best" in out
    assert "BLEU [95%]" in out
    assert "tok:13a" in out


@pytest.mark.slow
@pytest.mark.parametrize("command", ["compare", "train"])
def test_a_failed_model_exits_1(call_zoo, tmp_path, command):
    sets = ["--set", "training.learning_rate=1e9", "--only", "transformer"]
    status, out, err = call_zoo(command, "quickstart", *sets, "--out", tmp_path)
    assert status == 1
    assert "failed. DivergedError" in out
    assert "Traceback" not in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare quickstart --set models.transformer.heads=5 --out out", "not divisible by heads"),
        (
            "train quickstart --set data={train:~{source:~a.en,target:~a.de}} --out out",
            "a.en: No such",
        ),
        ("predict .", "is not an export"),
        ("export none.keras --out out", "none.keras: there is no such file"),
    ],
)
def test_bad_input_exits_2_with_one_message(call_zoo, tmp_path, arguments, message):
    status, out, err = call_zoo(*(one.replace("~", " ") for one in arguments.split()))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)),
        tf.errors.ResourceExhaustedError(None, None, "variables/part-0; No space left on device"),
    ],
)
def test_a_full_disk_exits_3(call_zoo, monkeypatch, trained, tmp_path, error):
    trained.save(tmp_path / "model.keras")
    monkeypatch.setattr(zoo.Translator, "export", mock.Mock(side_effect=error))
    status, _, said = call_zoo("export", "model.keras", "--out", "export")
    assert status == 3
    assert said.startswith("error: the disk is full (No space left on device).")


def test_output_to_a_full_disk_exits_3(needs):
    needs(Path("/dev/full").exists(), "needs /dev/full")
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "zoo_cli", "--version"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert "the disk is full" in done.stderr


@pytest.mark.parametrize(
    ("ending", "is_shown"),
    [
        ("os.abort()", True),
        ("os.write(2, b'F0000 00:00 allocator.cc:1] Check failed'); os._exit(1)", True),
        ("sys.exit(2)", False),
        ("os.kill(os.getpid(), 15)", False),
    ],
)
def test_the_native_log_is_shown_only_after_a_crash(tmp_path, ending, is_shown):
    script = (
        "import os, resource, sys, zoo_cli.native_log as log; log.hide_native_log();"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); print('note', file=sys.stderr);"
        f"os.write(2, b'chatter\\n' * 50_000 + b'the cause\\n'); {ending}"
    )
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "the cause" in said and len(said) < 2000 if is_shown else said == "note\n"


TWO_WORKERS = '{"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 0}}'


@pytest.mark.parametrize(
    ("variable", "value"),
    [("TF_CONFIG", TWO_WORKERS), ("TF_CONFIG", "{"), ("SLURM_STEP_NUM_TASKS", "4")],
)
def test_workers_do_not_replace_a_cluster_in_silence(call_zoo, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    status, _, said = call_zoo("train", "absent.yaml", "--out", "out", "--workers", "2")
    assert status == 2
    assert said.startswith(f"error: {variable} describes a cluster, and --workers 2 would")
    _, _, said = call_zoo("train", "absent.yaml", "--out", "out", "--workers", "1")
    assert said.startswith(f"note: {variable} describes a cluster, but this process works alone.")


def test_a_note_on_a_file_that_is_read_several_times_is_given_once(call_zoo, tmp_path):
    rows = "".join(f"2024-01-{day:02},{day * 7}\n" for day in range(1, 32))
    (tmp_path / "sales.csv").write_text(f"date,sales\n,EUR\n{rows}")
    status, _, said = call_zoo("init", tmp_path / "sales.csv")
    assert (status, said.count("were read as the header")) == (0, 1)


def test_debug_lets_the_traceback_through(call_zoo):
    with pytest.raises(zoo.InputError, match="is not an export"):
        call_zoo("predict", ".", "--debug")


@pytest.mark.slow
def test_predict_samples_and_lists(call_zoo, exported, tmp_path):
    (tmp_path / "in").write_text("one two three\n")
    assert call_zoo("predict", exported, "in", "--top-k", 1)[:2] == (0, "eins zwei drei\n")
    best, second = json.loads(call_zoo("predict", exported, "in", "--n-best", 2)[1])
    assert best["text"] == "eins zwei drei" != second["text"]
    assert best["score"] > second["score"]


@pytest.mark.slow
def test_predict_answers_a_line_before_the_next_is_written(exported):
    command = [sys.executable, "-m", "zoo_cli", "predict", exported]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as zoo:
        for line, answer in [(b"one two three\n", b"eins zwei drei\n"), (b"\n", b"\n")]:
            zoo.stdin.write(line)
            zoo.stdin.flush()
            assert select.select([zoo.stdout], [], [], 300)[0]
            assert zoo.stdout.readline() == answer
    assert zoo.returncode == 0


@pytest.mark.slow
def test_init_writes_a_recipe_that_a_dry_run_times(call_zoo, pairs, write_pairs, tmp_path):
    write_pairs(tmp_path, "a", pairs[:40])
    assert call_zoo("init", "a.en", "a.de")[0] == 0
    assert call_zoo("init", "a.en")[::2] == (
        2,
        "error: recipe.yaml exists. Choose another --out, or remove it.\n",
    )
    small = ["--only", "gru", "--set", "folds=0", "--set", "seeds=[1, 2]"]
    status, out, _ = call_zoo("compare", "recipe.yaml", "--dry-run", "--minutes", "100", *small)
    assert status == 0 and re.search(r"gru +[\d,]+ +4 +400 +400.0 +\d", out) and "GiB" in out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.de", "a.en", "recipe.yaml"]


@pytest.mark.parametrize(
    ("other", "settings"),
    [
        ({"search": {}}, {"TF_NUM_INTRAOP_THREADS": "1", "TF_ENABLE_ONEDNN_OPTS": "0"}),
        ({}, {"TF_NUM_INTRAOP_THREADS": "1"}),
        ({"parameters": 10**8}, {}),
        ({"precision": "bfloat16"}, {}),
        ({"xla": True}, {}),
    ],
)
def test_kernels_are_chosen_to_suit_every_export(other, settings, exported, tmp_path):
    (tmp_path / "7").mkdir()
    (tmp_path / "7/zoo.json").write_text(json.dumps({"parameters": 1} | other))
    assert kernels.settings_for([exported, tmp_path]) == settings
