"""The demo Space, which `fdb app` also starts locally."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fdb_datasets import demo
from fdb_datasets.errors import FdbError, Unavailable
from fdb_metrics.app import uploads
from fdb_metrics.app.desk import ALL_BASELINES, CLIPS, Desk, without_paths
from fdb_metrics.app.uploads import Workspace
from fdb_metrics.core.options import Options

SESSION_SECONDS = 3600
_BY_THE_BENCHMARK = "3 (2 when backchannelling)"
_INTRO = """# fdb-eval
How well does a voice model take turns? These are three baseline agents on a small demo set, not benchmark results."""
_LIMITS = (
    f"Up to {uploads.MAX_UPLOAD_MB} MB, {uploads.MAX_CLIP_SECONDS} s a clip, and {uploads.MAX_TOTAL_SECONDS // 60} "
    f"minutes in all. Only you see your uploads, and your last {uploads.MAX_RUNS} are kept for an hour."
)
_STYLE = """
iframe.report { width: 100%; height: 900px; border: 1px solid var(--border-color-primary); border-radius: 10px; }
.figures { overflow-x: auto; }
.figures table { width: 100%; font-variant-numeric: tabular-nums; }
.figures table, .figures tr, .figures th, .figures td { border: 0 !important; }
.figures th, .figures td { padding: 4px 10px; text-align: left; }
.figures tr { border-bottom: 1px solid var(--border-color-primary) !important; }
.changes { max-height: 260px; overflow-y: auto; font-size: .9em; }
.html-container { padding: 0 !important; }
@media (max-width: 720px) { .main.app { padding-inline: 10px !important; } }
audio.input { width: 100%; }
"""


def launch(host: str = "127.0.0.1", port: int | None = None, options: Options | None = None, **more: Any) -> Any:
    if not find_spec("gradio"):
        raise Unavailable('The app needs Gradio: pip install "fdb-eval[app]".')
    import gradio as gr

    app = _build(Desk(options or Options()))
    app.queue(max_size=32)
    theme = gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"])
    settings = {"max_file_size": f"{uploads.MAX_UPLOAD_MB}mb", "css": _STYLE, "theme": theme, "footer_links": []}
    app.launch(
        server_name=host, server_port=port, share=False, ssr_mode=False, enable_monitoring=False, **settings, **more
    )
    return app


@contextmanager
def _explaining(visitor: Workspace, upload: Path | None = None) -> Iterator[None]:
    """Gradio serves its copy of an upload to anyone who has the link, so that copy is removed."""
    import gradio as gr

    try:
        yield
    except (FdbError, OSError) as error:
        places = [*visitor.runs.values(), *([upload.parent] if upload else [])]
        raise gr.Error(escape(without_paths(str(error), places)), print_exception=False) from None
    finally:
        if upload:
            upload.unlink(missing_ok=True)


def _player(clip: str) -> str:
    if clip not in CLIPS:
        return ""
    source = f"data:audio/flac;base64,{base64.b64encode((demo.CLIPS / clip / 'input.flac').read_bytes()).decode()}"
    link = f'<a download="input.flac" href="{source}">Download the input</a>'
    return f'<audio class="input" controls src="{source}"></audio>{link}'


def _build(desk: Desk) -> Any:
    import gradio as gr

    def browse(visitor: Workspace, name: str, protocol: str, seconds: float, words: str) -> tuple[str, str]:
        with _explaining(visitor):
            return desk.browse(visitor, name, protocol, seconds, None if words == _BY_THE_BENCHMARK else int(words))

    def compare(visitor: Workspace, first: str, second: str) -> str:
        with _explaining(visitor):
            return desk.compare(visitor, first, second)

    def take(visitor: Workspace, clip: str, file: str) -> list[Any]:
        with _explaining(visitor, upload := Path(file)):
            name = (
                desk.add_archive(visitor, upload)
                if upload.suffix.lower() == ".zip"
                else desk.add_audio(visitor, clip, upload)
            )
            names = desk.names(visitor)
            return [
                desk.browse(visitor, name)[0],
                gr.Dropdown(choices=names),
                gr.Dropdown(choices=names[1:]),
                gr.Dropdown(choices=names[1:], value=name),
            ]

    names, (report, changes) = desk.names(Workspace()), desk.browse(Workspace(), ALL_BASELINES)
    with gr.Blocks(title="fdb-eval", analytics_enabled=False, delete_cache=(600, 600)) as app:
        visitor = gr.State(Workspace(), time_to_live=SESSION_SECONDS)
        gr.Markdown(_INTRO)
        with gr.Tab("Browse"):
            with gr.Row():
                run = gr.Dropdown(names, value=ALL_BASELINES, label="Run")
                protocol = gr.Radio(["corrected", "official"], value="corrected", label="Protocol", min_width=250)
                seconds = gr.Slider(0.2, 6, 1, step=0.1, label="Takeover: seconds", min_width=290)
                words = gr.Dropdown(
                    [_BY_THE_BENCHMARK, *map(str, (0, 1, 2, 3, 5, 10, 20))],
                    value=_BY_THE_BENCHMARK,
                    label="Takeover: more words than",
                    min_width=240,
                )
            changed, shown = gr.HTML(changes, elem_id="changed"), gr.HTML(report, elem_id="browsed")
            gr.on(
                [run.input, protocol.input, seconds.change, words.input],
                browse,
                [visitor, run, protocol, seconds, words],
                [shown, changed],
                trigger_mode="always_last",
            )
        with gr.Tab("Score your own"):
            with gr.Row():
                with gr.Column():
                    clip = gr.Dropdown(CLIPS, value="smooth_turn_taking/1", label="Play this clip to your model")
                    heard = gr.HTML(_player("smooth_turn_taking/1"))
                with gr.Column():
                    file = gr.File(label="Upload its reply, or a zipped run", height=130, elem_id="upload")
                    gr.Markdown(_LIMITS)
            own = gr.HTML(elem_id="own")
            clip.input(_player, clip, heard)
        with gr.Tab("Compare") as comparing:
            with gr.Row():
                first, second = (
                    gr.Dropdown(names[1:], value=name, label=label)
                    for name, label in (("always_talking", "First run"), ("silence_timeout", "Second run"))
                )
            compared = gr.HTML(elem_id="compared")
            gr.on([comparing.select, first.input, second.input], compare, [visitor, first, second], compared)
        file.upload(take, [visitor, clip, file], [own, run, first, second]).then(lambda: None, None, file)
    return app
