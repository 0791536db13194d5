"""The tutorial's commands, taken from the page, print what the page and the README show."""

import json
import re
import signal
import subprocess
import time

from markdown_it import MarkdownIt

from bantou_tx.client import Client
from tests.support.clis import CLAUDE, CLAUDE_KEY, clean_env
from tests.support.daemon import BIN, ROOT, DaemonTestCase
from tests.support.programs import needs
from tests.support.waiting import PATIENCE, until

ADD_A_GREETING = r"""[[bash:
printf '\n\ndef {0}(name):\n    return f"{1}, {{name}}!"\n' >> greet.py
printf '\n    def test_{0}(self):\n        assert "{1}" in greet.{0}("Ann")\n' >> test_greet.py
]]"""
EDITS = {
    "Add a goodbye": ADD_A_GREETING.format("goodbye", "Goodbye"),
    "Add a thank-you": ADD_A_GREETING.format("thanks", "Thank you"),
    "Write a README": "[[bash:echo 'It greets people.' > README.md]]",
}
SUBMIT = '[[bash:git add . && git commit -qm "{}" && bantou submit]] [[say:Submitted.]]'
PLAN = """[[bash:
bantou send human --type decision "Which licence should the project have?"
first=$(bantou task create "Add a thank-you" --assign dev | cut -d' ' -f2)
bantou task create "Write a README" --assign dev --after $first
]]"""
SUMMARY = "thanks() and the README have landed."

WAITS_FOR = {"bantou task create": "has landed as", "bantou send ceo": SUMMARY}
"""After these commands the reader waits, until the inbox has that text."""
VARIES = re.compile(
    r"Since .*?: |\S+Z bantou:|\d\d:\d\d:\d\d"  # times
    r"|\b[0-9a-f]{7}[0-9a-f-]*\b|(?<=127\.0\.0\.1:)\d+"  # ids and ports
    r"|(?<=Message )\d+|(?<=Replied to )\d+|^\d+(?=  )"  # messages' numbers
    r"|\$0\.\d+|(?<=Today:  )[\d,]+|(?<=\()[\d,]+(?= tokens)",  # spending
    re.MULTILINE,
)
FREE_PORTS = {"broker": {"port": 0, "discovery": "off"}, "mcp": {"port": 0}, "rpc": {"port": 0}}


def team(request):
    """What the model does for each agent."""
    prompt = request.prompt
    if request.agent == "reviewer":
        return f"[[bash:{re.search('bantou capsule approve [^`]*', prompt)[0]}]]"
    if request.agent == "dev":
        return next(edit + SUBMIT.format(title) for title, edit in EDITS.items() if title in prompt)
    if "Ask me which licence" in prompt:
        return PLAN
    is_over = re.search(r"landed as \w+: Write a README", prompt)
    return f'[[bash:bantou send human "{SUMMARY}"]]' if is_over else None


def steps(page):
    """Each block's language and text. A `console` block gives each command and its output."""
    for block in MarkdownIt().parse((ROOT / page).read_text("utf-8")):
        if block.info == "console":
            for step in re.split(r"^\$ ", block.content, flags=re.MULTILINE)[1:]:
                yield block.info, *step.split("\n", 1)
        elif block.type == "fence":
            yield block.info, block.content, ""


def steady(output):
    return " ".join(VARIES.sub("*", output).split())


@needs("bwrap")
class TutorialTests(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.model.script = team
        self.home = self.root / "home"
        self.config = self.home / "greeter/agents.json"
        self.env = clean_env(self.home) | {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": CLAUDE_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # It is noon there, so no day ends during the test.
            "TZ": f"Etc/GMT{time.gmtime().tm_hour - 12:+}",
        }
        (self.home / ".gitconfig").write_text("[user]\nname = You\nemail = you@example.org\n")
        # This stands for the page's install, which test_installed.py covers.
        programs = self.home / ".local/bin"
        programs.mkdir(parents=True)
        (programs / "bantou").symlink_to(BIN / "bantou")
        (programs / "claude").symlink_to(CLAUDE)
        self.env["PATH"] = f"{programs}:{self.env['PATH']}"

    def test_each_command_prints_what_the_page_shows(self):
        install, *rest = steps("docs/tutorial.md")
        self.assertIn("pipx install .", install[1])
        for language, text, shown in rest:
            if language == "json":
                self.config.write_text(self.config.read_text().replace("{", "{" + text, 1))
                continue
            printed = self.follow(text).replace(str(self.home), "/home/you")
            parts = (re.escape(steady(part)) for part in shown.split("…"))
            self.assertRegex(steady(printed), f"^{'.*'.join(parts)}$", text)
        self.assertNotIn("Traceback", self.log.read_text())

    def test_the_readme_shows_a_part_of_that_session(self):
        session = [step for step in steps("README.md") if step[0] == "console"]
        self.assertNotEqual(session, [])
        self.assertEqual(set(session) - set(steps("docs/tutorial.md")), set())

    def follow(self, command):
        """Does what the page's prose asks around a command, and returns what that prints."""
        if command == "bantou":
            return self.start_daemon()
        if command == "bantou clean":
            until(self.is_quiet)
            self.stop_daemon()
        if command.startswith("bantou reply"):
            [question] = [each for each in self.inbox() if each["type"] == "decision"]
            command = re.sub(r"\d+", str(question["number"]), command, count=1)
        printed = self.shell(command)
        if command == "bantou init":
            self.config.write_text(json.dumps(json.loads(self.config.read_text()) | FREE_PORTS))
        for start, news in WAITS_FOR.items():
            if command.startswith(start):
                until(lambda news=news: news in str(self.inbox()) and self.is_quiet(), news)
        return printed

    def shell(self, command):
        done = subprocess.run(
            ["bash", "-ec", f"exec 2>&1\n{command}"],
            cwd=self.config.parent if self.config.parent.exists() else self.home,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}")
        return done.stdout

    def start_daemon(self):
        self.log = self.root / "daemon.log"
        with open(self.log, "wb") as log:
            self.process = subprocess.Popen(
                ["bantou"], cwd=self.config.parent, env=self.env, stdout=log, stderr=log
            )
        self.addCleanup(self.stop_daemon)
        ready = until(lambda: re.search(r"(?s).*event=daemon.ready", self.log.read_text()))[0]
        self.client = Client(re.search(r"dashboard: (\S+)/", ready)[1])
        self.addCleanup(self.client.close)
        return ready

    def stop_daemon(self):
        self.process.send_signal(signal.SIGINT)
        self.assertEqual(self.process.wait(PATIENCE), 0)

    def inbox(self):
        return self.client.message_list(agent="human")["messages"]

    def is_quiet(self):
        agents = self.client.agent_list()["agents"]
        return not any(agent["queued"] or agent.get("turn") for agent in agents)
