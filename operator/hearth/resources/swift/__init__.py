"""Swift: containers, and the mailboxes through which guests that cannot reach the operator are served."""
