"""Runs upgrade-check as on a system whose kernel has neither Landlock nor seccomp."""

import errno
import os
import sys

import pyseccomp as seccomp

PR_SET_SECCOMP = 22

if __name__ == "__main__":
    lacking = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in ("landlock_create_ruleset", "seccomp"):
        lacking.add_rule(seccomp.ERRNO(errno.ENOSYS), name)
    lacking.add_rule(seccomp.ERRNO(errno.EINVAL), "prctl", seccomp.Arg(0, seccomp.EQ, PR_SET_SECCOMP))
    lacking.load()
    os.execv(sys.executable, [sys.executable, "-m", "upgrade_check", *sys.argv[1:]])
