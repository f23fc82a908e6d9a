"""Works out what a suite's saved lines may do, and decides on changes with them."""
