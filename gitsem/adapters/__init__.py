"""Where other programs call gitsem, and the installers that make them do so."""
