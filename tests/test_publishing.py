"""Parquet exports, uploads to a loopback Hub, and scores in model cards."""

import os
import subprocess
import sys
import zipfile

import pytest
import releases
import yaml
from factories import python, said, turn_sample, voice, write
from fdb_datasets.upload import parquet
from huggingface_hub import DatasetCard, ModelCard, SpaceCard, parse_eval_result_entries

from fdb_metrics import __version__, modules

WITHOUT_OUR_PACKAGE = """
import hashlib, sys, datasets
datasets.config.USE_PARQUET_EXPORT = False
for streaming in (False, True):
    data = datasets.load_dataset(*sys.argv[1:3], split=sys.argv[3], streaming=streaming).with_format("arrow")
    rows = [row for table in data.iter(4) for row in table.to_pylist()]
    print(len(rows), hashlib.sha256(repr(rows).encode()).hexdigest())
assert "fdb_datasets" not in sys.modules
"""


def loaded(*arguments, **kwargs):
    prepared, streamed = python(WITHOUT_OUR_PACKAGE, *arguments, **kwargs).splitlines()
    assert prepared == streamed
    return int(prepared.split()[0]), prepared.split()[1]


@pytest.fixture
def data(tmp_path):
    return releases.v1_5(releases.v1_0(write(tmp_path / "data", {"icc_gt_distribution.json": {"0": [1]}})))


class TestExport:
    def test_plain_datasets_loads_it_and_never_gets_stale_rows(self, data, tmp_path, fdb):
        assert fdb("export", "v1.5", "v1.0", "--data", data, "-o", tmp_path / "out").status == 0
        before = loaded("fdb", "v1.5", "user_backchannel", cwd=tmp_path / "out")
        write(next(data.rglob("user_backchannel/1")), {"input.wav": voice((0, 1), duration=1)})
        assert fdb("export", "v1.5", "--data", data, "-o", tmp_path / "out").status == 0
        after = loaded("fdb", "v1.5", "user_backchannel", cwd=tmp_path / "out")
        assert before[0] == after[0] > 0 and before != after
        configs = DatasetCard.load(tmp_path / "out/fdb/README.md").data["configs"]
        assert [config["config_name"] for config in configs] == ["v1", "v1.0", "v1.5"]
        assert sorted(tmp_path / "out/fdb" / name for name in parquet.files_of(configs)) == sorted(
            tmp_path.rglob("*.parquet")
        )
        assert not any("candor" in name for name in parquet.files_of(configs))

    @pytest.mark.parametrize(
        ("benchmark", "release", "place"),
        [
            ("v3", releases.v3, ("fdb", "v3", "test")),
            ("indic_fdb", releases.indic, ("indic_fdb", "all", "turntaking")),
            ("duplex_mpe", releases.duplex_mpe, ("duplex_mpe", "implicit", "test")),
        ],
    )
    def test_other_benchmarks_in_several_shards(self, tmp_path, fdb, monkeypatch, benchmark, release, place):
        monkeypatch.setattr(parquet, "SHARD_BYTES", 1)
        monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", 1)
        assert fdb("export", benchmark, "--data", release(tmp_path / "data"), "-o", tmp_path / "out").status == 0
        assert loaded(*place, cwd=tmp_path / "out")[0] == 4 and len(list(tmp_path.rglob(f"{place[2]}-*.parquet"))) >= 4
        assert not any(os.fsencode(tmp_path) in path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))

    def test_a_folder_of_other_things_is_left_alone(self, tmp_path, fdb):
        ran = fdb("export", "demo", "-o", write(tmp_path, {"fdb/README.md": b"Mine."}))
        assert ran.status == 2 and (tmp_path / "fdb/README.md").read_text() == "Mine."


class TestUpload:
    def test_the_plan_comes_first_and_nothing_is_sent_without_confirmation(self, hub, fdb):
        ran = fdb("upload", "--org", "lab")
        assert hub.requests == [] and "nothing was published" in ran.err
        assert all(
            text in ran.out
            for text in ("datasets/lab/fdb", "spaces/lab/fdb_takeover", "candor_turn_taking: the CANDOR")
        )

    def test_a_fresh_process_loads_the_dataset_and_a_metric(self, hub, data, fdb, tmp_path):
        arguments = ("upload", "v1.0", "v1.5", "indic_fdb", "--org", "lab", "--data", data, "--yes")
        assert fdb(*arguments).status == 0
        assert hub.repositories.keys() == {
            "datasets/lab/fdb",
            *(f"spaces/lab/{name}" for name in ("fdb-demo", *modules.NAMES)),
        }
        assert not any(word in name for name in hub.repositories["datasets/lab/fdb"] for word in ("candor", "icc"))
        assert loaded("lab/fdb", "v1.5", "talking_to_other", env=hub.fresh)[0] > 0
        code = "import evaluate; metric = evaluate.load('lab/fdb_takeover')\n"
        code += "print(metric.compute(predictions=[[]], references=[{'task': 'pause_handling'}])['scored'])"
        assert python(code, env=hub.fresh).strip() == "1"

        commits = dict(hub.commits)
        assert fdb(*arguments).status == 0 and hub.commits == commits
        assert fdb("upload", "demo", "--org", "lab", "--yes").status == 0
        configs = parquet.configs_in(hub.repositories["datasets/lab/fdb"]["README.md"].decode())
        assert [config["config_name"] for config in configs] == ["demo", "v1", "v1.0", "v1.5"]
        assert set(parquet.files_of(configs)) == {
            name for name in hub.repositories["datasets/lab/fdb"] if name.endswith("parquet")
        }

    def test_a_space_can_install_this_package(self, hub, fdb, tmp_path):
        fdb("upload", "indic_fdb", "--org", "lab", "--yes")
        space = write(tmp_path / "space", hub.repositories["spaces/lab/fdb-demo"])
        assert SpaceCard.load(space / "README.md").data.sdk == "gradio"
        install = [
            "install",
            "--quiet",
            "--no-deps",
            "--no-index",
            "--no-compile",
            "--target",
            tmp_path / "site",
            "-r",
            space / "requirements.txt",
        ]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        code = "import fdb_metrics.app, fdb_datasets.cards as c; c.read_card('spaces/demo')\n"
        code += "print(c.__file__, len(fdb_metrics.app.CLIPS))"
        assert python(code, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}).split() == [
            str(tmp_path / "site/fdb_datasets/cards/__init__.py"),
            "24",
        ]
        with zipfile.ZipFile(next(space.rglob("*.whl"))) as wheel:
            assert b'Requires-Dist: gradio<7,>=6.34; extra == "app"' in wheel.read(
                f"fdb_eval-{__version__}.dist-info/METADATA"
            )

    def test_another_projects_repository_is_left_alone(self, hub, fdb):
        hub.repositories["datasets/lab/fdb"] = {"README.md": b"Fish database", "data/fish.parquet": b"cod"}
        ran = fdb("upload", "demo", "--org", "lab", "--yes")
        assert ran.status == 1 and "left alone" in ran.err and not hub.commits["datasets/lab/fdb"]

    def test_a_wrong_token_says_how_to_sign_in(self, hub, fdb, monkeypatch):
        monkeypatch.setenv("HF_TOKEN", "hf_wrong")
        ran = fdb("upload", "demo", "--org", "lab", "--yes")
        assert ran.status == 2 and "hf auth login" in ran.err and "hf_wrong" not in ran.err


class TestModelCard:
    CARD = b"""---
license: mit
model-index:
- name: mine
  results:
  - {task: {type: asr}, dataset: {type: librispeech, name: LS}, metrics: [{type: wer, value: 3}]}
---
# My model
"""

    @pytest.fixture
    def run(self, tmp_path):
        for number in range(119):
            turn_sample(tmp_path / "run/candor_turn_taking" / str(number))
        return write(tmp_path / "run", {"synthetic_pause_handling/1/output.json": said()})

    def test_scores_replace_their_own_and_nothing_else(self, run, tmp_path, fdb):
        model = write(tmp_path / "model", {"README.md": self.CARD})
        for reply in ((3.0, 5.0), (14.9, 17)):
            turn_sample(run / "candor_turn_taking/0", reply=reply)
            assert "leaving out synthetic_pause_handling" in fdb("card", run, model, "--org", "lab").err
        card = ModelCard.load(model / "README.md")
        assert [(item.metric_type, item.metric_value) for item in card.data.eval_results] == [
            ("wer", 3),
            ("takeover_rate", 1),
            ("latency", 1.1),
        ]
        assert (card.data.license, card.text) == ("mit", "# My model\n")
        entries = parse_eval_result_entries(yaml.safe_load((model / ".eval_results/fdb-eval.yaml").read_text()))
        assert [(entry.dataset_id, entry.task_id) for entry in entries] == [
            ("lab/fdb", f"v1.0.candor_turn_taking.{key}") for key in ("takeover_rate", "latency")
        ]

    def test_on_the_hub_only_after_confirmation(self, run, hub, fdb):
        hub.repositories["models/lab/mine"] = {"README.md": self.CARD}
        assert fdb("card", run, "lab/mine", "--org", "lab").status == 0 and hub.requests == []
        fdb("card", run, "lab/mine", "--org", "lab", "--yes")
        assert len(ModelCard(hub.repositories["models/lab/mine"]["README.md"].decode()).data.eval_results) == 3
