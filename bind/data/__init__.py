"""Pictures, labelled and captioned sets, and exports."""
