import { explain } from "../api/problem";
import { messages } from "../lib/i18n";

export const t = messages(
  {
    signIn: "Sign in",
    signInText: "Your links and their clicks are waiting.",
    name: "User name",
    password: "Password",
    noAccount: "No account yet?",
    forgot: "An admin can give you an account, or a new password.",
    lapsed: "Your sign-in has ended",
    lapsedText: (name: string) => `Enter the password of ${name} to carry on. What you typed is still there.`,
    signUp: "Create an account",
    signUpText: "Keep your links together, and see who follows them.",
    haveAccount: "Already have an account?",
    closed: "Sign-up is closed",
    closedText: "Here, an admin makes the accounts. Ask whoever runs this service.",
    passwordHint: "At least 10 characters. A few unrelated words work well.",
  },
  {
    signIn: "Iniciar sesión",
    signInText: "Tus enlaces y sus clics te esperan.",
    name: "Nombre de usuario",
    password: "Contraseña",
    noAccount: "¿Aún no tienes cuenta?",
    forgot: "Un administrador puede darte una cuenta o una contraseña nueva.",
    lapsed: "Tu sesión ha terminado",
    lapsedText: (name) => `Escribe la contraseña de ${name} para continuar. Lo que habías escrito sigue ahí.`,
    signUp: "Crear una cuenta",
    signUpText: "Ten tus enlaces en un solo sitio y descubre quién los sigue.",
    haveAccount: "¿Ya tienes cuenta?",
    closed: "El registro está cerrado",
    closedText: "Aquí las cuentas las crea un administrador. Habla con quien gestiona este servicio.",
    passwordHint: "Al menos 10 caracteres. Unas cuantas palabras sin relación funcionan bien.",
  },
);

explain({
  wrong_password: ["The name or the password is wrong.", "El nombre o la contraseña no son correctos."],
  "wrong_password current_password": ["That is not your current password.", "Esa no es tu contraseña actual."],
  invalid_password: [
    null,
    "Usa de 10 a 256 caracteres, con al menos 5 distintos, y algo que no sea el nombre de usuario.",
  ],
  invalid_user_name: [null, "Usa de 1 a 254 caracteres visibles."],
  name_taken: [null, "Ese nombre ya está en uso. Elige otro."],
  account_suspended: [null, "Esta cuenta está suspendida. Habla con un administrador."],
  signup_closed: [
    "Sign-up is closed. Ask an admin for an account.",
    "El registro está cerrado. Pide una cuenta a un administrador.",
  ],
});
