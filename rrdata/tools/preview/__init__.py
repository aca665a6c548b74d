"""A page and a contact sheet that show what training gets."""
