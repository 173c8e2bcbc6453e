import js from '@eslint/js';

// tsc knows the browser's globals, and so checks for undefined names.
// The viewer's scripts share their top-level names.
const rules = { 'no-undef': 'off', 'no-unused-vars': ['error', { vars: 'local' }] };
export default [js.configs.recommended, { files: ['*.js'], languageOptions: { sourceType: 'script' }, rules }];
