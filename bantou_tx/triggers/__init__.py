"""What wakes an agent without a sender: cron and webhooks."""
