"""Pictures, videos, reports and markers."""
