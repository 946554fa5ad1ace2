"""Jobs: submitting, finishing, cancelling and scheduling them."""
