from linkkit import api
from linkkit.cli import command, confirm


@command
def compile() -> None:
    """Compile the kernels now, so that no later command has to.

    Large graphs use compiled loops, which are otherwise compiled on first use. Run this while an
    image is built, or each new container compiles them again. They are kept inside the install,
    where users who cannot write to it find them too.

    $ linkkit compile
    """
    confirm(f"the kernels are in {api.compile_kernels()}")
