"""Opening firewalld to pods."""
