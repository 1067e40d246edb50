"""Usage: platform_calls.py FOLDER...

Fails if C++ code outside src/core/platform uses a header, call, flag or path that is particular to Linux.
"""

import re
import sys
from pathlib import Path

PLATFORM = Path("src/core/platform")
HEADERS = (
    r"linux/\w+|sys/(?:auxv|epoll|eventfd|inotify|prctl|sendfile|signalfd|syscall|sysinfo|timerfd|vfs)|malloc|link"
)
CALLS = (
    r"memfd_create|fallocate|posix_fadvise|madvise|mremap|malloc_trim|mallopt|prctl|getauxval|gettid|syscall|sysinfo"
    r"|sched_[gs]etaffinity|sched_getcpu|pthread_\w+_np|sem_init|sem_timedwait|sigtimedwait|sigwaitinfo|eventfd"
    r"|signalfd|epoll_\w+|timerfd_\w+|inotify_\w+|pipe2|accept4|dup3|ppoll|renameat2|copy_file_range|sendfile"
    r"|getrandom|dladdr1|dlinfo|secure_getenv"
)
FLAGS = (
    r"O_(?:TMPFILE|PATH|DIRECT|NOATIME)|MADV_\w+|MAP_(?:NORESERVE|POPULATE|HUGETLB)|POLLRDHUP|MSG_MORE"
    r"|SOCK_(?:CLOEXEC|NONBLOCK)|TCP_(?:CORK|QUICKACK|KEEPIDLE|USER_TIMEOUT)|F_[GS]ET(?:PIPE_SZ|LEASE)|RUSAGE_THREAD"
)
PATHS = r'"/(?:proc|sys)[/"]|"/dev/(?!null"|tty")|"lib[^" ]*\.so\b'
LINUX_ONLY = re.compile(rf"<(?:{HEADERS})\.h>|(?<![\w.>])(?:{CALLS})\(|\b(?:{FLAGS})\b|{PATHS}")
COMMENT = re.compile(r"(?:^|\s)//.*")


def main() -> None:
    sources = sorted(path for folder in sys.argv[1:] for path in Path(folder).rglob("*.[ch]*"))
    findings = [
        f"{path}:{number}: {found[0]} belongs in {PLATFORM}"
        for path in sources
        if not path.is_relative_to(PLATFORM)
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (found := LINUX_ONLY.search(COMMENT.sub("", line)))
    ]
    if findings:
        sys.exit("\n".join(findings))


if __name__ == "__main__":
    main()
