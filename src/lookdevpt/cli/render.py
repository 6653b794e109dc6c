"""`lookdevpt render`: a scene or project to a picture file."""

import argparse
import sys
import time
from pathlib import Path

from tqdm import tqdm

from lookdevpt.cli.launch import with_common_options
from lookdevpt.cli.options import add_common_options, whole_number
from lookdevpt.cli.terminal import say
from lookdevpt.engine import stills
from lookdevpt.engine.opening import Opening, open_workspace, project_or_scene
from lookdevpt.render.device import select_device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    spp, bounces = (whole_number(int(it.low), int(it.high)) for it in (stills.SPP, stills.BOUNCES))
    add("input", nargs="?", help="a scene, or a .lookdevpt.json project (default: the launch scene)")
    add("-o", "--output", metavar="FILE", required=True, help="a tone-mapped .png or a linear .exr")
    add("--spp", metavar="N", type=spp, default=stills.DEFAULT_SPP, help="samples a pixel (default %(default)s)")
    add("--bounces", metavar="N", type=bounces, help="surface hits a path (default: the Look's maxBounces, at first 4)")
    add("--denoise", action="store_true", help="clean the picture with Open Image Denoise")
    add_common_options(parser)


def run(args: argparse.Namespace) -> int:
    output = Path(args.output).expanduser()
    stills.check_picture_path(output)
    opening = with_common_options(Opening() if args.input is None else project_or_scene(args.input), args)
    device = select_device(args.device)
    workspace = open_workspace(opening, gpu=device.is_gpu, on_note=say)
    look = workspace.look
    if look.view.debug_view or look.view.focus_mode != "normal":
        say("The debug view and material focus belong to the viewport, so they are not in this picture.")

    started = time.perf_counter()
    # In a log, a line now and then is enough.
    with tqdm(total=args.spp, desc="Rendering", unit="spp", mininterval=0.1 if sys.stderr.isatty() else 10) as bar:
        linear = stills.render_linear(workspace, args.spp, args.bounces, args.denoise, lambda n: bar.update(n - bar.n))
    stills.write_picture(output, linear, look.color)
    size, seconds = f"{look.display.width} x {look.display.height}", time.perf_counter() - started
    say(f"Wrote {output}: {size}, {args.spp} spp{', denoised' * args.denoise}, in {seconds:.1f} s on {device.adapter}.")
    return 0
