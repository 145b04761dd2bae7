"""What Eyeball needs from the outside world: Protocols, and the plain records that cross them.

Times in stored records are whole milliseconds since the Unix epoch.
"""
