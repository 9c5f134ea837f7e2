(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (_) @name) @constant

; Links

(namespace_definition name: (namespace_identifier) @alias)
(qualified_identifier scope: (_) @receiver name: [(identifier) (type_identifier)] @to) @through
(template_function name: (_) @to) @through
(template_type name: (_) @to) @through
(new_expression type: (_) @to arguments: (_) @arguments) @through
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(function_declarator (type_qualifier) @variant)
(optional_parameter_declaration) @optional
(variadic_parameter_declaration) @rest
(parameter_pack_expansion) @spread
(lambda_expression) @block
(for_range_loop declarator: [(identifier) @local (_ (identifier) @local)])
