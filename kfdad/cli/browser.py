"""Open the map."""

import click

from kfdad import manage

no_browser_option = click.option("--no-browser", is_flag=True, help="Only print the address.")


def run_map(port: int, no_browser: bool, detached: bool = False) -> None:
    import asyncio
    import contextlib
    import threading
    import webbrowser

    from kfdad.web.server import serve_map

    def on_ready(url: str) -> None:
        click.echo(f"The map is at {url}\nThe first browser to open it keeps it. Ctrl-C ends the map.")
        if not no_browser:  # some browsers keep their caller waiting
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    if not detached:  # without the daemon or the right, fail here and not in the page
        manage.ask("latest")
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve_map(port, on_ready, detached))


@click.command("map")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1; by default any free one.")
@no_browser_option
@click.option("--detached", is_flag=True, help="With no terminal: end ten minutes after the page is closed.")
def open_map(port: int, no_browser: bool, detached: bool) -> None:
    """Learn rooms, survey on a plan, and watch the position, in the browser."""
    run_map(port, no_browser, detached)
