"""The lesson: one offline page that teaches the four scores with ten laptops."""
