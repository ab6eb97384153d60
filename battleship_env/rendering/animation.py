"""A replay as an animated GIF."""

import io
import textwrap

import numpy as np
from PIL import Image, ImageDraw

from battleship_env.batch.snapshot import GameState
from battleship_env.rendering import as_picture
from battleship_env.rendering.picture import INK, PAPER, font

_MILLISECONDS, _LAST_MILLISECONDS = 700, 4000
_MARGIN, _LINE, _LETTER_WIDTH, _CAPTION_LINES = 16, 20, 8, 2
_COLOURS, _NEAR_WHITE = 128, 246


def draw_gif(story: list[tuple[str, GameState]], reveal: bool) -> bytes:
    # One palette lets the file hold only what changes between frames. The last picture has every colour in it.
    palette = _captioned(*story[-1], reveal).quantize(_COLOURS, Image.Quantize.MAXCOVERAGE)
    # Pillow matches colours coarsely, and would give the paper the tint of a near-white.
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[colours.min(1) >= _NEAR_WHITE] = 255
    palette.putpalette(colours.ravel().tolist())

    pictures = (_captioned(*frame, reveal).quantize(palette=palette, dither=Image.Dither.NONE) for frame in story)
    durations = [_MILLISECONDS] * (len(story) - 1) + [_LAST_MILLISECONDS]
    file = io.BytesIO()
    next(pictures).save(file, "GIF", save_all=True, append_images=pictures, duration=durations, loop=0)
    return file.getvalue()


def _captioned(caption: str, state: GameState, reveal: bool) -> Image.Image:
    picture = Image.fromarray(as_picture(state, reveal))
    image = Image.new("RGB", (picture.width, picture.height + _CAPTION_LINES * _LINE + _MARGIN // 2), PAPER)
    image.paste(picture)
    lines = textwrap.wrap(caption, (picture.width - 2 * _MARGIN) // _LETTER_WIDTH, max_lines=_CAPTION_LINES)
    for index, line in enumerate(lines):
        ImageDraw.Draw(image).text((_MARGIN, picture.height + index * _LINE), line, INK, font(16))
    return image
