"""Opening ufw to pods."""
