"""What people type: `read` parses it, and `resolution.resolve` answers it on a photo. Only the latter needs PyTorch."""

from bind.inference.language.chips import chips
from bind.inference.language.meaning import canonical
from bind.inference.language.parser import read
from bind.inference.language.reading import Reading

__all__ = ["Reading", "canonical", "chips", "read"]
