"""What wakes an agent without a sender: cron, webhooks and jobs."""
