"""What imports what in an installed wheel, by each platform's loader rules."""
