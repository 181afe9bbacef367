---
# The links that antsibull-docs puts on the collection's pages. Every entry needs a public address,
# and the project has none yet, so there is no edit_on_github and the lists are empty.
extra_links: []
communication:
  irc_channels: []
  matrix_rooms: []
  mailing_lists: []
  forums: []
