"""What a later containerd makes of the files of this one, and the edits that prepare them."""
