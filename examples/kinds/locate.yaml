# The client runs this one. The gateway checks the call, and then the result.
displayName: locate
description: Finds the coordinates of a city on the user's own map.
functionSpec:
  inputSchema:
    type: object
    required: [city]
    properties:
      city: {type: string}
  outputSchema:
    type: object
    required: [lat, lng]
    properties:
      lat: {type: number}
      lng: {type: number}
