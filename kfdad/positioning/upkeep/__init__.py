"""What a site learns by itself: this card, and which access points have come and gone."""
