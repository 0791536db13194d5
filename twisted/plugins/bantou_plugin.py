from twisted.application.service import ServiceMaker

bantou = ServiceMaker(
    "bantou", "bantou_tx.daemon.program", "Keep headless coding agents working.", "bantou"
)
