"""The page's look. Its fonts are the visitor's own, so the page calls no third party."""

from pathlib import Path

import gradio as gr

STYLE = Path(__file__).with_name("style.css")
SCRIPT = Path(__file__).with_name("script.js")

# Six of Okabe and Ito's colours, a grey and a violet. Series also differ in dash and marker, so
# none rests on colour alone.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F", "#8B6BD9")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot", "2px,7px", "12px,9px")
MARKERS = ("circle", "square", "diamond", "triangle-up", "x", "star", "triangle-down", "cross")
PATTERNS = ("", "/", ".", "x", "-", "\\", "|", "+")
INK = "#77808f"  # readable on the light page and on the dark one
GRID = "rgba(128, 138, 155, 0.2)"
FONTS = ("system-ui", "-apple-system", "Segoe UI", "Roboto", "sans-serif")


def theme() -> gr.themes.Base:
    mono = ("ui-monospace", "SFMono-Regular", "Menlo", "Consolas", "monospace")
    return gr.themes.Base(
        primary_hue="sky",
        neutral_hue="slate",
        font=[gr.themes.Font(name) for name in FONTS],
        font_mono=[gr.themes.Font(name) for name in mono],
    ).set(
        body_background_fill="#f6f7f9",
        body_text_color_subdued="*neutral_600",
        body_text_color_subdued_dark="*neutral_300",
        input_placeholder_color="*neutral_500",
        input_placeholder_color_dark="*neutral_300",
        block_background_fill="white",
        block_radius="10px",
        input_background_fill="white",
        input_border_width="1px",
        checkbox_border_color="*neutral_400",
        checkbox_border_color_dark="*neutral_400",
        checkbox_label_border_width="1px",
        checkbox_label_background_fill="white",
        button_border_width="1px",
        button_large_text_size="*text_md",
        button_primary_background_fill=COLOURS[0],
        button_primary_background_fill_dark=COLOURS[0],
        button_primary_background_fill_hover="*primary_800",
        button_secondary_background_fill="white",
        button_secondary_background_fill_hover="*neutral_100",
        color_accent=COLOURS[0],
    )
