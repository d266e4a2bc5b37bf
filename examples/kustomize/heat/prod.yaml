parameters:
  cidr: 10.40.0.0/24
