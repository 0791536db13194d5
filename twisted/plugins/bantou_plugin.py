from twisted.application.service import ServiceMaker

bantou = ServiceMaker(
    "bantou", "bantou_tx.program", "Keep headless coding agents working.", "bantou"
)
