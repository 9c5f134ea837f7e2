(field_definition property: (_) @name) @variable

; Links

(class_heritage (_) @base)
(formal_parameters (identifier) @required @local)
(formal_parameters [(object_pattern) (array_pattern)] @required)
(formal_parameters (assignment_pattern) @optional)
(formal_parameters (rest_pattern) @rest)
