"""A replay as an animated GIF."""

import io
import textwrap
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from battleship_env.batch.snapshot import GameState
from battleship_env.rendering import as_picture
from battleship_env.rendering.picture import INK, PAPER, font

_MILLISECONDS, _LAST_MILLISECONDS = 700, 4000
_MARGIN, _LINE, _LETTER_WIDTH, _CAPTION_LINES = 16, 20, 8, 2
_COLOURS, _NEAR_WHITE = 128, 246


def draw_gif(story: list[tuple[str, GameState]], reveal: bool) -> bytes:
    # One palette, drawn from all stages of the game, lets the file hold only what changes between frames.
    samples = [_captioned(*frame, reveal) for frame in story[:: -max(len(story) // 4, 1)]]
    sheet = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
    for index, sample in enumerate(samples):
        sheet.paste(sample, (0, index * sample.height))
    palette = sheet.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE)
    # Pillow matches colours coarsely, and would give the paper the tint of a near-white.
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[colours.min(1) >= _NEAR_WHITE] = 255
    palette.putpalette(colours.ravel().tolist())

    def pictures() -> Iterator[Image.Image]:
        for frame in story:
            yield _captioned(*frame, reveal).quantize(palette=palette, dither=Image.Dither.NONE)

    rest, file = pictures(), io.BytesIO()
    durations = [_MILLISECONDS] * (len(story) - 1) + [_LAST_MILLISECONDS]
    next(rest).save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


def _captioned(caption: str, state: GameState, reveal: bool) -> Image.Image:
    picture = Image.fromarray(as_picture(state, reveal))
    image = Image.new("RGB", (picture.width, picture.height + _CAPTION_LINES * _LINE + _MARGIN // 2), PAPER)
    image.paste(picture)
    lines = textwrap.wrap(caption, (picture.width - 2 * _MARGIN) // _LETTER_WIDTH, max_lines=_CAPTION_LINES)
    for index, line in enumerate(lines):
        ImageDraw.Draw(image).text((_MARGIN, picture.height + index * _LINE), line, INK, font(16))
    return image
