"""Shell completion. Each shell's script asks this program, so it never falls out of date."""

from argparse import Namespace

from bantou_tx.cli import parsing, table
from bantou_tx.cli.declare import Argument, command
from bantou_tx.cli.output import say, show
from bantou_tx.client import Client

SCRIPTS = {
    "bash": """\
_bantou() {
  local line=${COMP_LINE:0:COMP_POINT} word before IFS=$'\\n'
  word=${line##* }
  # bash breaks words at a colon, as in skill:check.
  before=${word%"${word##*:}"}
  COMPREPLY=($("$1" completion bash --line="$line" 2>/dev/null))
  COMPREPLY=("${COMPREPLY[@]#"$before"}")
}
complete -o default -F _bantou bantou wanman""",
    "zsh": """\
_bantou() {
  local -a found
  found=(${(f)"$($words[1] completion zsh --line="${words[1,CURRENT]}" 2>/dev/null)"})
  compadd -a found || _files
}
compdef _bantou bantou wanman""",
    "fish": """\
function __bantou
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    $words[1] completion fish --line="$words $word" 2>/dev/null
    or __fish_complete_path "$word"
end
complete -c bantou -c wanman -f -a '(__bantou)'""",
}


@command(
    Argument("shell", choices=tuple(SCRIPTS), help="The shell to write a script for."),
    Argument("--line", help="Instead, print the words that could end this command line."),
)
def completion(client: Client, args: Namespace) -> int:
    """Print a completion script for bash, zsh or fish.

    Load it with `eval "$(bantou completion bash)"`, the same for zsh, or
    `bantou completion fish | source`.
    """
    if args.line is None:
        show(args, {"script": SCRIPTS[args.shell]}, SCRIPTS[args.shell])
        return 0
    typed, _, begun = args.line.rpartition(" ")
    found = sorted(word for word in _candidates(typed.split()[1:], begun) if word.startswith(begun))
    for word in found:
        say(word)
    return 0 if found else 1


def _candidates(typed: list[str], begun: str) -> set[str]:
    name, rest = parsing.split(typed)
    if not name:
        if typed[-1:] in (["--config"], ["--url"], ["--ca"]):
            return set()
        firsts = {each.split()[0] for each in table.COMMANDS}
        return {"--config", "--help", "--version"} if begun.startswith("-") else firsts
    words = {each.split()[1] for each in table.beneath(name) if typed[-1] == name}
    if name not in table.COMMANDS:
        return words
    parser = parsing.Parser(name)
    if rest and (option := parser.options.get(rest[-1])) and option.takes_value:
        return set(option.settings.get("choices", ()))
    if begun.startswith("-"):
        return {*parser.options, "--help"}
    positional = (each for each in parser.command.arguments if not each.is_option)
    return words.union(*(each.settings.get("choices", ()) for each in positional))
