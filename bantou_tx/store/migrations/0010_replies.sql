-- The mailbox that an answer goes to, where that is not the sender's name.
ALTER TABLE messages RENAME COLUMN from_peer TO reply_to;
UPDATE messages SET reply_to = 'peer:' || reply_to WHERE reply_to IS NOT NULL;
UPDATE messages SET reply_to = coalesce(
    (SELECT 'peer:' || center FROM caps WHERE 'cap:' || id = mailbox AND center <> 'cli'), 'human'
) WHERE kind = 'report' AND substr(mailbox, 1, 4) = 'cap:' AND state <> 'settled';

-- The slow work that comes before its next prompt, while that goes on.
ALTER TABLE agents ADD COLUMN preparing TEXT NOT NULL DEFAULT '';
