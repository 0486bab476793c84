"""`cover` and `mutate`: was the search strong enough?"""
