"""The commands and their arguments."""

import argparse
import json

from fdb_datasets import __version__

EXIT_STATUS = "Exit status: 0 all scored; 1 some samples are missing, failed or unjudged; 2 nothing could be scored."


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fdb", description="Score voice models that listen while they speak.")
    parser.add_argument("--version", action="version", version=f"fdb-eval {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands", metavar="COMMAND")

    demo = commands.add_parser("demo", help="play the bundled set to three baseline agents and score them")
    demo.add_argument("-o", "--output", metavar="DIR", help="keep the runs and the report in this new folder")
    _add_scoring_options(demo)

    run = commands.add_parser(
        "run", help="play a benchmark to a model and score it; run again to resume", epilog=EXIT_STATUS
    )
    _add_running_options(run)
    _add_scoring_options(run)
    _add_prosody_options(run)

    score = commands.add_parser(
        "score", help="score a run, or outputs in any benchmark's official layout", epilog=EXIT_STATUS
    )
    score.add_argument("folder", metavar="DIR", help="a subset, a run, or a tree of them")
    _add_folder_options(score)
    score.add_argument(
        "--sensitivity",
        action="store_true",
        help="show how far each figure moves with the protocol, the thresholds, and each --asr and --judge",
    )
    score.add_argument("--labels", metavar="PATH", help="a judge's verdicts, made elsewhere")
    _add_scoring_options(score)
    _add_prosody_options(score)

    data = commands.add_parser("data", help="download and verify a release, and print where each subset is")
    data.add_argument("config", choices=["v1.0", "v1", "v1.5", "v2", "v3", "duplex_mpe"])
    data.add_argument("subsets", metavar="SUBSET", nargs="*", help="default: all of them")

    compare = commands.add_parser("compare", help="compare runs of the same samples, pair by pair")
    compare.add_argument("folders", metavar="DIR", nargs="+", help="the others are compared with the first")
    _add_folder_options(compare)
    _add_scoring_options(compare)

    report = commands.add_parser("report", help="write tables, methods and citations, or a page with every clip")
    report.add_argument("folders", metavar="DIR", nargs="+")
    report.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        required=True,
        action="append",
        help=".html, .md, .tex or .csv (may be repeated)",
    )
    report.add_argument(
        "--private", action="store_true", help="include CANDOR's audio and words; do not share the page"
    )
    report.add_argument(
        "--audio-clips", type=int, metavar="N", help="how many have their audio inside the page (default: 120)"
    )
    _add_folder_options(report)
    _add_scoring_options(report, prints=False)

    app = commands.add_parser("app", help="start the demo Space on this machine")
    app.add_argument("--host", default="127.0.0.1", help="default: this machine only")
    app.add_argument("--port", type=int)
    app.add_argument("--asr", metavar="MODEL", action="append")

    export = commands.add_parser("export", help="write benchmarks as Parquet, or a run in its official layout")
    export.add_argument("what", metavar="BENCHMARK|RUN", nargs="+")
    export.add_argument("-o", "--output", metavar="DIR", required=True)
    export.add_argument("--data", metavar="PATH", help="your own copy of the release, or its URL")
    export.add_argument("--asr", metavar="MODEL", action="append", help="for the transcripts of a v3 run")

    upload = commands.add_parser("upload", help="show a plan, then publish datasets, metrics and the demo to the Hub")
    upload.add_argument("benchmarks", metavar="BENCHMARK", nargs="*", help="default: demo, v1.0, v1.5, v2 and v3")
    upload.add_argument("--data", metavar="PATH", help="your own copy of the releases, or its URL")

    card = commands.add_parser("card", help="write a run's scores to a model's card and .eval_results")
    card.add_argument("folder", metavar="DIR")
    card.add_argument("model", metavar="MODEL", help="a folder, or a repository on the Hub")
    _add_folder_options(card)
    _add_scoring_options(card, prints=False)
    for command in (upload, card):
        command.add_argument("--org", required=True, help="the Hub user or organisation that has the datasets")
        command.add_argument("--yes", action="store_true", help="publish without asking")
    return parser


def _add_folder_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        metavar="PATH",
        action="append",
        default=[],
        help="take annotations and expected samples from this copy of the release (may be repeated)",
    )
    parser.add_argument("--retranscribe", action="store_true", help="ignore saved transcripts and labels")
    parser.add_argument("--channel", type=int, metavar="N", help="the model's channel in stereo outputs, from 0")
    parser.add_argument(
        "--lead-in", type=float, metavar="S", help="seconds of silence that were played before the input"
    )


def _add_running_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("benchmark", metavar="BENCHMARK", help="v1.0, v1.5, v2, v3, indic_fdb, duplex_mpe or demo")
    add("--model", required=True, help="a transformers model, module:factory, a ws:// URL, or realtime:MODEL")
    add("-o", "--output", metavar="DIR", required=True, help="the run folder")
    add("--data", metavar="PATH", help="your own copy of the release, or its URL")
    add("--subset", "--split", action="append", default=[], help="a split, language or condition (may be repeated)")
    add("--limit", type=int, metavar="N", help="play a seeded sample of this many, across the subsets")
    add = parser.add_argument_group("playing").add_argument
    add("--config", metavar="JSON", help="the model's settings, as JSON or a JSON file")
    add("--tts", metavar="VOICE", help="a Piper voice or transformers TTS, for a model that only writes")
    add("--model-asr", metavar="MODEL", help="the ASR in front of a text model (default: Parakeet v3)")
    add("--clock", choices=["measured", "audio"], help="audio leaves out a turn-based model's compute time")
    add("--lead-in", type=float, metavar="S", help="play this much silence first; it is removed before scoring")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--repeats", type=int, metavar="N", help="play under this many seeds, and report the spread")
    add("--batch-size", type=int, metavar="N", help="samples at once, for Moshi and servers (default: 8)")
    add("--shard", metavar="I/N", help="play only this part, into a folder that the other parts share")
    add = parser.add_argument_group("v2").add_argument
    add("--examiner", metavar="MODEL", help="any model that --model takes")
    add("--examiner-config", metavar="JSON", help="as --config")
    add("--pacing", choices=["slow", "fast"], help="default: slow")
    add("--max-seconds", type=float, metavar="S", help="if the closing phrase does not come first (default: 120)")


def _add_scoring_options(parser: argparse.ArgumentParser, prints: bool = True) -> None:
    add = parser.add_argument
    add("--protocol", choices=["corrected", "official"], help="default: corrected")
    add("--backchannel-seconds", type=float, metavar="S", help="speech this long is a takeover (default: 1)")
    add("--backchannel-words", type=int, metavar="N", help="more words are a takeover (default: 3; 2 in backchannel)")
    add(
        "--asr",
        metavar="MODEL",
        action="append",
        help="a Parakeet, Whisper or CTC model (default: nvidia/parakeet-tdt-0.6b-v3)",
    )
    add("--device", help="for local models, such as cpu or cuda:1 (default: CUDA if there is one)")
    add("--precision", choices=["auto", "float32"], help="default: auto, which is bfloat16 where the hardware has it")
    add("--trust-remote-code", action="store_true", help="let a model run code from its repository")
    add("--no-cache", dest="cache", action="store_false", help="neither read nor write cached transcripts and verdicts")
    if prints:
        add("--samples", action="store_true", help="also print each sample's verdict and reason")
        add("--json", action="store_true", help="print the result, with every sample, as JSON")

    add = parser.add_argument_group("judge", "No request is sent unless a judge is named.").add_argument
    add(
        "--judge",
        metavar="MODEL",
        action="append",
        help="such as gpt-4o, gemini:MODEL, ollama:MODEL, or a transformers org/name",
    )
    add("--judge-url", metavar="URL", help="an OpenAI-compatible server; its key is read from FDB_JUDGE_API_KEY")
    add("--judge-settings", metavar="JSON", type=json.loads, help="further fields of each request")
    add("--judge-concurrency", metavar="N", type=int, help="requests at once (default: 8)")
    add("--judge-retries", metavar="N", type=int, help="of a request that fails (default: 4)")
    add("--judge-timeout", metavar="S", type=float, help="for one request (default: 120)")
    add("--rubric", metavar="[NAME=]FILE", action="append", help="your own prompt, sent as it is (may be repeated)")
    add("--translator", metavar="MODEL", help="for the IndicFDB rating (default: the judge)")


def _add_prosody_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("v1.5 prosody").add_argument
    add("--prosody", action="store_true", help="measure it (needs the praat extra)")
    add("--quality", choices=["auto", "utmosv2", "squim", "none"], help="default: UTMOSv2 if it is installed")
    add("--outliers", choices=["trim", "iqr", "mad", "zscore", "winsor", "none"], help="in means (default: trim)")
    add("--pair-outliers", choices=["mad", "iqr", "none"], help="in paired tests (default: mad)")
