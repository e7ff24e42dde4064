"""Keeps one project's work from holding up another's. One daemon serves them all.

`shares` exists because limits are global. With one plain semaphore, a project that starts hooks in
a loop would hold every process slot, and every other project's guards would time out.

`turns` exists because slow rules run in threads, and threads share the interpreter unevenly. A
project with a costly regex would otherwise slow a neighbour's quick one many times over.

`timeouts` exists because the event loop can be late, after a suspend or under load. A plain timeout
would then fail a hook whose answer is already waiting in its pipe.
"""
