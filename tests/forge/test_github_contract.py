from twisted.trial.unittest import TestCase

from tests.forge.contract import ForgeContract
from tests.support.forges.github import GitHubSite


class Contract(ForgeContract, TestCase):
    Site = GitHubSite
