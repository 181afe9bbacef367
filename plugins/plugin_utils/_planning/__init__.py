"""What a plan is made of: the observed node, drafts of its files, and the work for it."""
