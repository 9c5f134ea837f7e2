(field_definition property: (_) @name) @variable

; Links

(class_heritage (_) @base)
(formal_parameters (identifier) @required @local)
(formal_parameters [(object_pattern) (array_pattern)] @required)
(formal_parameters (assignment_pattern) @optional)
(formal_parameters (rest_pattern) @rest)

; Nothing marks a parameter as optional, so one that the body tests for counts as that.
(binary_expression left: (identifier) @tested operator: ["||" "&&" "??" "==" "!=" "===" "!=="])
(augmented_assignment_expression left: (identifier) @tested operator: ["||=" "??="])
(unary_expression operator: ["!" "typeof"] argument: (identifier) @tested)
(if_statement condition: (parenthesized_expression (identifier) @tested))
(ternary_expression condition: (identifier) @tested)
(member_expression object: (identifier) @tested (optional_chain))
(object (spread_element (identifier) @tested))
((identifier) @variadic (#eq? @variadic "arguments"))
