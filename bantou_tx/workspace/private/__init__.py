"""In a sandbox, each worktree has a git directory of its own, which borrows the user's objects.

The agent may write all of it, so git only ever reads it inside a sandbox. The daemon carries
commits out to the user's repository, and branches in.
"""
