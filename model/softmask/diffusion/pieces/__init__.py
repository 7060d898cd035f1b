"""What a pretrained base needs in addition, because it reads and writes pieces of words."""
