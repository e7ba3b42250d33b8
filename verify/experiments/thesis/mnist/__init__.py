"""The thesis's Figure 7: a sigmoid network on handwritten digits."""
